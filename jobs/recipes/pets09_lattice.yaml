# The lattice for one fixed camera, on two cores: the shipped networks tuned to it, and then ablations from nothing.
#   vodbench train jobs/recipes/pets09_lattice.yaml --data PETS09
out: ../../weights/pets09
steps:
  - {train: lattice, out: lattice.safetensors, weights: shipped, size: 768, gap: [2, 10], objects: 8, shake: 0, epochs: 8, batch_size: 4, lr: 0.002, weight_decay: 0.02, validations: 1}
  - &ablation {train: lattice, out: unit-a.safetensors, size: 768, gap: [2, 10], objects: 8, shake: 0, epochs: 8, batch_size: 4, lr: 0.004, weight_decay: 0.02, validations: 1}
  - {<<: *ablation, out: no-motion.safetensors, motion: none}
  - {<<: *ablation, out: rgb-difference.safetensors, motion: rgb_difference}
  - {<<: *ablation, out: unit-b.safetensors, unit: b}
  - {<<: *ablation, out: unit-c.safetensors, unit: c}
  - {<<: *ablation, out: unit-d.safetensors, unit: d}
