totexp: {min: 0, max: 2000}
income: {min: 0, max: 5000}
age: {min: 16, max: 110}
children: {min: 0, max: 15}
wfood: {min: 0, max: 1, decimals: 4}
