from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.settings import Section


class ContaminationSettings(Section):
    pass


def declare(settings: ContaminationSettings, corpus: Corpus, graph: Graph) -> Corpus:
    raise NotImplementedError
