# Table 1 of the SALISA appendix: AP by object size as alpha varies, with D1 as the light detector.
#   vodbench run jobs/experiments/salisa_alpha.yaml --data /data/UA-DETRAC
# The appendix names neither the data set, the key detector nor the interval. Those are our guesses.
protocol: coco
detectors:
  d2: {weights: ../../weights/ua_detrac/d2.safetensors}
  d1_salisa: {weights: ../../weights/ua_detrac/d1-salisa.safetensors}
methods:
  - {name: SALISA (D1), method: salisa, detector: d2, light_detector: d1_salisa, interval: 8,
     alpha: [0.02, 0.01, 0.005, 0.001], weights: ../../weights/ua_detrac/d1-salisa.safetensors}
