"""Games over TCP: mcmine's own server, and a client for each dialect."""
