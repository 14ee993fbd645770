_target_: easyfirst.ranking.probe.probe
path: null   # a timm or a transformers model; null is encoder=, or else a ResNet-18 or MiniLM from the Hugging Face Hub
size: 128    # enlarge images to this side
length: 128  # read this many tokens of a text
folds: 5
needs_classes: true
