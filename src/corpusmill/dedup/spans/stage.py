from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.settings import Section


class SpanDedupSettings(Section):
    pass


def declare(settings: SpanDedupSettings, corpus: Corpus, graph: Graph) -> Corpus:
    raise NotImplementedError
