target_sources(ckjit_objects PRIVATE
    accesses.c html.c html_banks.c html_timeline.c json.c listing.c report.c stages.c
    text.c waits.c)
