age: {min: 18, max: 100}
sex: {min: 1, max: 2}
bmi: {min: 10, max: 70, decimals: 1}
bp: {min: 40, max: 200, decimals: 2}
s1: {min: 50, max: 500}
s2: {min: 10, max: 400, decimals: 1}
s3: {min: 5, max: 150, decimals: 1}
s4: {min: 1, max: 20, decimals: 2}
s5: {min: 2, max: 8, decimals: 4}
s6: {min: 30, max: 300}
progression: {min: 0, max: 500}
