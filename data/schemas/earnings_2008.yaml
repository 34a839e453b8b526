gender: [female, male]
age: {min: 14, max: 100}
region: [Midwest, Northeast, South, West]
education: {min: 0, max: 25}
earnings: {min: 0, max: 1000, decimals: 2}
