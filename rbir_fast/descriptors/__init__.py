"""From pixels and regions to signatures. Nothing after this stage knows which descriptor ran."""
