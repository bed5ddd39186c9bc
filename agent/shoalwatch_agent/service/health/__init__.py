"""How the device is doing, and telling the people at the site."""
