"""datatrove's Gopher, C4 and FineWeb filters, as FineWeb and FineWeb-2 chain them."""

from datatrove.pipeline.filters import (
    C4QualityFilter,
    FineWebQualityFilter,
    GopherQualityFilter,
    GopherRepetitionFilter,
)


def rules(language):
    if language == "en":
        return [
            GopherRepetitionFilter(),
            GopherQualityFilter(),
            C4QualityFilter(filter_no_terminal_punct=False),
            FineWebQualityFilter(),
        ]
    # FineWeb-2 has no C4 filter, and datatrove's English limits would drop every document at once.
    return [
        GopherRepetitionFilter(language="cmn"),
        FineWebQualityFilter(language="cmn", char_duplicates_ratio=0.1, short_line_thr=999),
        GopherQualityFilter(language="cmn", min_avg_word_length=1, max_non_alpha_words_ratio=0.735, min_stop_words=0),
    ]
