classes: null  # keep the first N of the order
per_class: null  # training images
validation: null  # score on this share of the training images, and leave the test set alone
