"""Team memory over a git remote. `git` and `remote` are light enough for knowlctl to import."""
