target_sources(ckjit_objects PRIVATE
  chain.c epilogue.c finish.c generate.c groups.c instruction.c nibbles.c pipeline.c plan.c
  products.c reads.c realign.c resources.c scales.c schedule.c sequence.c shape.c staging.c
  tensors.c tiling.c)
