name: ${.architecture}
_target_: easyfirst.models.pretrained.Timm
architecture: resnet18
pretrained: false  # true downloads the weights from the Hugging Face Hub
size: null         # enlarge the images to this side
lr_scale: 1.0      # a factor on optimizer.lr, for this model alone
