"""The `ItemModel` interface and its implementations."""
