"""From segmented pictures to signatures. Nothing after this stage knows which descriptor ran."""

# The built-in descriptors. Each is the class of that name, in the module of that name, and is
# imported when it is used. The first is the default, and the last the best that takes text.
DESCRIPTORS = ("fast", "paper", "deep", "semantic")
