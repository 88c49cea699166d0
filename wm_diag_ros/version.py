"""The release number; package.xml carries the same one."""

VERSION = '0.1.0'
