"""Knowledge in and out: import, export, migration and restore."""
