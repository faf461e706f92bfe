"""Questions about an open card. Each reads its stores and hands them to the analysis; none knows the wire."""
