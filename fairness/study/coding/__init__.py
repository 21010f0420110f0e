"""Table columns to integer codes and numbers."""
