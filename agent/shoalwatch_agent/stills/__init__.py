"""Still pictures, which many observatories take in place of video."""
