"""Results as one web page that works offline."""
