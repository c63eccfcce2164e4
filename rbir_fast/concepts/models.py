import numpy as np


class NoConcepts:
    fingerprint, words = "none", ()

    def label(self, images):
        return np.zeros((len(images[2]), 2), np.uint8)


def load_labeller(spec, stored):
    return NoConcepts()
