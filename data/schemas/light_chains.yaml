age: {min: 18, max: 110}
sex: [F, M]
sample.yr: {min: 1990, max: 2010}
kappa: {min: 0, max: 100, decimals: 2}
lambda: {min: 0, max: 100, decimals: 2}
creatinine: {min: 0, max: 30, decimals: 1, missing: true}
mgus: [0, 1]
death: [0, 1]
