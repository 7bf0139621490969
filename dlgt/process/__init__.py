"""Starting processes so that none can outlive its Session."""
