"""The agent CLIs: their hooks, their wakes without keys, and their settings. One file describes each."""
