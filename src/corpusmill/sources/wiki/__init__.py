"""Wikipedia and other MediaWiki sites."""
