target_sources(ckjit_objects PRIVATE
  addresses.c banks.c conversions.c hazards.c masks.c math.c merge_waits.c order.c passes.c place.c
  rewrite.c swizzle.c waits.c
  llvm/amdgpu.c llvm/anchors.c llvm/emit.c llvm/indices.c llvm/launch.c llvm/memory.c llvm/pick.c
  llvm/ptx.c llvm/text.c llvm/values.c)
