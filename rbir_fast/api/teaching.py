from rbir_fast.api.base import IndexBase


class Teaching(IndexBase):
    pass
