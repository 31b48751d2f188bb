# Table 3 of the SALISA appendix: AP as tau varies, for three light detectors.
#   vodbench run jobs/experiments/salisa_tau.yaml --data /data/ILSVRC2015
# The appendix names neither the data set, the key detectors nor the interval. Those are our guesses.
detectors:
  d1: {weights: ../../weights/imagenet_vid/d1.safetensors}
  d2: {weights: ../../weights/imagenet_vid/d2.safetensors}
  d3: {weights: ../../weights/imagenet_vid/d3.safetensors}
  d0_salisa: {weights: ../../weights/imagenet_vid/d0-salisa.safetensors}
  d1_salisa: {weights: ../../weights/imagenet_vid/d1-salisa.safetensors}
  d2_salisa: {weights: ../../weights/imagenet_vid/d2-salisa.safetensors}
methods:
  - {name: SALISA (D0), method: salisa, detector: d1, light_detector: d0_salisa, interval: 8, tau: &taus [0.5, 0.3, 0.1],
     weights: ../../weights/imagenet_vid/d0-salisa.safetensors}
  - {name: SALISA (D1), method: salisa, detector: d2, light_detector: d1_salisa, interval: 8, tau: *taus,
     weights: ../../weights/imagenet_vid/d1-salisa.safetensors}
  - {name: SALISA (D2), method: salisa, detector: d3, light_detector: d2_salisa, interval: 8, tau: *taus,
     weights: ../../weights/imagenet_vid/d2-salisa.safetensors}
