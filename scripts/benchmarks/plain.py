"""Our models as one would first write them, on the same weights. A test holds the two to the same gradients."""

import torch
from torch import nn

from easyfirst.models.convnets import Student
from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.onednn import ImageLayers
from easyfirst.models.nse import NSE
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv


def bag(model, words):
    dense = model.weight.new_zeros(len(words), len(model.weight))
    dense.scatter_(1, words, (words > 0).to(model.weight))
    return model.layers(dense @ model.weight + model.bias)


def glove_conv(model, tokens):
    return model.layers(model.embed(tokens).mT[:, :, None])


def gru(model, tokens):
    return model.layers(model.gru(model.embed(tokens))[0].mean(1))


def lstm(model, tokens):
    return model.layers(model.lstm(model.embed(tokens))[0].mT[:, :, None])


def nse(model, pairs):
    memory, state = model.embed(pairs.flatten(0, 1)), None
    for key in model.read(model.dropout(memory))[0].unbind(1):
        attention = (key[:, None] @ memory.mT).softmax(2)
        state = model.write(model.dropout(model.compose(torch.cat([key, (attention @ memory)[:, 0]], 1))), state)
        memory = torch.lerp(memory, state[0][:, None], attention.mT)
    u, v = state[0].unflatten(0, (-1, 2)).unbind(1)
    return model.head(torch.cat([u, v, u - v, u * v], 1))


FORWARDS = {BagOfWords: bag, GloveConv: glove_conv, BiGRU: gru, BiLSTM: lstm, NSE: nse}


class Plain(nn.Module):
    """It takes `model` over, and changes its layers."""

    def __init__(self, model):
        super().__init__()
        self.model = model
        for name, layer in list(model.named_modules()):
            if isinstance(layer, Dropout):
                model.set_submodule(name, nn.Dropout(layer.p))
        for name, layer in list(model.named_children()):
            if isinstance(layer, ImageLayers):
                model.set_submodule(name, nn.Sequential(*layer))
        if isinstance(model, Student | GloveConv):  # ReLU before pooling
            layers = getattr(model, "layers", model)
            for place in [place for place, layer in enumerate(layers) if isinstance(layer, nn.MaxPool2d)]:
                layers[place], layers[place + 1] = layers[place + 1], layers[place]

    def forward(self, x):
        return FORWARDS.get(type(self.model), nn.Sequential.forward)(self.model, x)
