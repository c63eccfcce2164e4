from rbir_fast.api.base import IndexBase


class ColourSearch(IndexBase):
    pass
