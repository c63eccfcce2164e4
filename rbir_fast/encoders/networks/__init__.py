"""Running published transformers on ONNX Runtime, from their weights alone.

The packages of the "deep" extra are imported only once a network is needed.
"""
