totexp: {min: 0, max: 100000000}
age: {min: 14, max: 110}
size: {min: 1, max: 50}
town: {min: 1, max: 5}
sex: {categories: [man, woman], missing: true}
wfood: {min: 0, max: 1, decimals: 4}
