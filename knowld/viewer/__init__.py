"""The page that `knowlctl view` serves. It runs in that command, and the daemon never imports it."""
