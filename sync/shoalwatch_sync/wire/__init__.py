"""What devices and the centre say to each other, and the connection that carries it."""
