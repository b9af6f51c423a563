"""How servers and workers talk: messages, keys, addresses, sockets and the packed task."""
