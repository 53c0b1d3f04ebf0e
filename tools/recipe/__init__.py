"""How the packaged detector and embedder are made. docs/recipe.md is the manual."""
