"""From tracks to windows and clips, with their thumbnails."""
