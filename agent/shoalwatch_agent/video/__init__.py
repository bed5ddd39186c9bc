"""Frames from video files, and annotated video."""
