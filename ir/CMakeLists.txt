target_sources(ckjit_objects PRIVATE
  base.c buffer.c builder.c compare.c descriptor.c divide.c evaluate.c expr.c expr_print.c inst.c
  matrix.c mma.c parse.c parse_access.c parse_index.c parse_inst.c parse_token.c print.c
  signature.c sum.c target.c type.c value.c verify.c view.c)
