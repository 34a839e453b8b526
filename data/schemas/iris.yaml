sepal length (cm): {min: 0, max: 15, decimals: 1}
sepal width (cm): {min: 0, max: 15, decimals: 1}
petal length (cm): {min: 0, max: 15, decimals: 1}
petal width (cm): {min: 0, max: 15, decimals: 1}
species: [0, 1, 2]
