# Average incremental accuracy, then the last where it is given. A figure is listed only if its
# recipe is known: the RFC paper releases none but UCIR's on CIFAR-100.
- source: RFC, Table 1
  settings: method=ucir
  figures: {b50s10: [66.30], b50s5: [60.57], b50s2: [52.74]}
- source: RFC, Table 1
  settings: method=ucir reg=rfc
  figures: {b50s10: [69.45], b50s5: [66.16], b50s2: [61.23]}
- source: RFC, Table 3
  settings: method=ucir reg=cwd
  figures: {b50s10: [67.06], b50s5: [62.71], b50s2: [56.39]}
- source: IncBD, Table 1
  settings: method=ucir backbone=resnet32
  figures: {b50s10: [63.17, 54.30], b50s5: [60.14, 50.30]}
- source: IncBD, Table 1
  settings: method=podnet split.order=podnet1
  figures: {b50s10: [64.83, 54.60], b50s5: [63.19, 53.00]}
- source: IncBD, Table 1
  settings: method=der
  figures: {b10s10: [71.21, 60.43]}
- source: IncBD, Table 1
  settings: method=der reg=[incbd,aux]
  figures: {b10s10: [71.82, 61.35]}
- source: IncBD, Table 1
  settings: method=foster
  figures: {b10s10: [73.14, 61.20], b50s10: [71.12, 64.23], b50s5: [68.81, 60.46]}
- source: IncBD, Table 1
  settings: method=foster reg=[incbd,aux]
  figures: {b10s10: [74.54, 62.24], b50s10: [72.25, 65.20], b50s5: [69.52, 60.72]}
- source: IncBD, Table 2
  settings: method=ccil_sd data=imagenet100
  figures: {b50s10: [79.44], b50s5: [76.77]}
- source: essentials_for_CIL, README
  settings: method=ccil_sd
  figures: {b50s10: [67.17], b50s5: [65.86]}
- source: dytox, erratum
  settings: method=dytox split.order=podnet1
  figures: {b10s10: [71.50, 57.76], b2s2: [64.82, 45.61]}
- source: dytox, erratum
  settings: method=dytox_plus split.order=podnet1
  figures: {b10s10: [74.10, 62.34], b2s2: [68.90, 51.09]}
- source: dytox, erratum
  settings: method=dytox data=imagenet100
  figures: {b10s10: [71.85, 57.94]}
- source: dytox, erratum
  settings: method=dytox_plus data=imagenet100
  figures: {b10s10: [77.62, 65.94]}
