"""Reading a written page without a browser."""

import html
import json
import re

NASTY = '=1+1</script><b>'


def figures(page):
    found = re.findall('<script type="application/json">(.*?)</script>', page)
    return [json.loads(one) for one in found]


def text(page):
    body = page.partition('<body>')[2].partition('<footer')[0]
    bare = re.sub('<script.*?</script>|<[^>]*>', ' ', body, flags=re.DOTALL)
    return ' '.join(html.unescape(bare).split())
