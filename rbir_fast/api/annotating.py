from rbir_fast.api.base import IndexBase


class Annotating(IndexBase):
    pass
