"""Risk scoring for a bank: training, then scoring, then reporting and segmentation."""
