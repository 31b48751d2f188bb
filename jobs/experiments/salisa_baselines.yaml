# Table 2 of the SALISA appendix: D1 on key frames, and four ways to fill the seven frames between.
#   vodbench run jobs/experiments/salisa_baselines.yaml --data /data/UA-DETRAC
protocol: coco  # the appendix does not say; its figures are in the range of COCO-style AP
detectors:
  d0: {weights: ../../weights/ua_detrac/d0-longer.safetensors}
  d1: {weights: ../../weights/ua_detrac/d1.safetensors}
  d0_salisa: {weights: ../../weights/ua_detrac/d0-salisa.safetensors}
methods:
  - {name: D1 + D0, method: two_detector, detector: d1, light_detector: d0, interval: 8}
  - {name: D1 + Copy, method: copy, detector: d1, interval: 8}
  - {name: D1 + SiamFC, method: siamfc, detector: d1, interval: 8,
     weights: ../../weights/ua_detrac/siamfc-alexnet.safetensors}
  - {name: D1 + SALISA (D0), method: salisa, detector: d1, light_detector: d0_salisa, interval: 8,
     weights: ../../weights/ua_detrac/d0-salisa.safetensors}
