"""The scoring protocols, and the measures that say where a config fails."""
