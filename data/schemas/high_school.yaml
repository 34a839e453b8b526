minrty: [No, Yes]
sx: [Female, Male]
ses: {min: -5, max: 5, decimals: 3}
meanses: {min: -5, max: 5, decimals: 3}
sector: [Catholic, Public]
mAch: {min: -10, max: 50, decimals: 3}
