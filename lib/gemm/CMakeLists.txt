target_sources(ckjit_objects PRIVATE
    arguments.c async.c inspect.c keys.c launch.c layout.c list.c outline.c parse.c prepare.c print.c
    problem.c rules.c steps.c views.c wiring.c)
