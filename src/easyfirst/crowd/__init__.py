"""Item Response Theory, and crowds of people who label."""
