"""The Gopher, C4 and FineWeb rules, and URL blocklists."""
